"""By engine, the kinds of case. Each takes a `Random`, and runs the tests' own checks."""

from types import SimpleNamespace

import pytest
import reference
import test_advice
import test_bit_networks
import test_circuit_regions
import test_circuits
import test_completions
import test_diagrams
import test_everywhere
import test_exhaustive
import test_linear
import test_linear_everywhere
import test_mixtures
import test_networks
import test_networks_everywhere
import test_perceptrons
import test_properties
from circuit_reference import KINDS as CIRCUIT_KINDS
from small_models import CHOICES, KINDS, Recipe
from small_networks import WEIGHTS

from suffice.engines.network.borders import BorderSampler

ADVICE = "observed", "threshold", "groups", "radius"
BOOLEAN = False, True


def seed(random):
    return random.randrange(2**31)


def some(*names, most=4):
    return lambda random: set(random.sample(names, random.randint(0, min(most, len(names)))))


def of(test, **arguments):
    """A test with fresh arguments: each a function of the `Random`, or values to choose from."""
    inner = test.hypothesis.inner_test if hasattr(test, "hypothesis") else test

    def case(random):
        inner(
            **{
                name: own(random) if callable(own) else random.choice(list(own))
                for name, own in arguments.items()
            }
        )

    return case


def of_trees(test, kinds=KINDS, **arguments):
    def case(random):
        drawn = {name: random.choice(own) for name, own in CHOICES.items()}
        recipe = Recipe(random.choice(list(kinds)), **drawn, seed=seed(random))
        data = SimpleNamespace(draw=lambda _: recipe)
        of(test, kind=[recipe.kind], data=[data], **arguments)(random)

    return case


def at_any_effort(*kinds):
    def case(random):
        world = test_properties.universe.__wrapped__(random.choice(kinds), seed(random))
        for test in (
            test_properties.test_claims_are_true_at_any_effort,
            test_properties.test_features_are_true_at_any_effort,
            test_properties.test_enumerations_are_true_at_any_effort,
        ):
            test.check(world, random.randrange(len(world.space.points)), random)

    return case


def by_definition(draw, scaled=lambda model, args, *_: (model, args)):
    def case(random):
        plain, scale = draw(random), random.choice(test_perceptrons.SCALES)
        for query in reference.QUERIES[1:]:
            args = reference.random_arguments(random, plain, query)
            model, args = scaled(plain, args, query, scale)
            truth, effort = reference.answer(model, query, args), random.choice([0, 1, 2, 5, 13])
            assert reference.ask(model, query, args) == truth, (model, query, args)
            assert reference.ask(model, query, args, effort=effort) in (truth, None), (model, query)

    return case


def maybe_unsampled(case):
    """Sampling finds nearly every pair of a small network, which would hide a false proof."""

    def either_way(random):
        with pytest.MonkeyPatch.context() as patch:
            if random.random() < 0.5:
                patch.setattr(BorderSampler, "pair", lambda *_: None)
            case(random)

    return either_way


def json_model(kind):
    return lambda random: reference.random_model(random, kind)


_SETTING = some("data", "domain", "radius", "groups")
_DEEP = "forest", "xgboost", "lightgbm", "histogram"
_ADVICE = {"seed": seed, "setting": some(*ADVICE, most=2)}
_LINEAR = {"kind": test_linear.KINDS, "seed": seed}
ENGINES = {
    "trees": [
        *[of_trees(test_exhaustive.test_answers_are_true, setting=_SETTING)] * 3,
        of_trees(
            test_exhaustive.test_answers_are_true_of_trees_with_hundreds_of_leaves,
            _DEEP,
            setting=_SETTING,
        ),
        of_trees(
            test_exhaustive.test_answers_are_true_where_the_search_is_deep, _DEEP, setting=_SETTING
        ),
        of_trees(
            test_exhaustive.test_answers_are_true_where_a_flip_takes_many_columns,
            _DEEP,
            setting=some("groups"),
        ),
        of_trees(test_advice.test_advice_on_trees, setting=_ADVICE["setting"]),
        of(test_advice.test_advice_on_pipelines, last=test_advice.LAST, classes=[2, 3], **_ADVICE),
        at_any_effort("tree", "forest", "xgboost", "forest pipeline"),
    ],
    "trees-global": [
        *[of_trees(test_everywhere.test_classes, setting=some("data", "domain", "groups"))] * 2,
        of(
            test_everywhere.test_tolerance, kind=test_everywhere.REGRESSORS, seed=seed, gaps=BOOLEAN
        ),
        of(
            test_everywhere.test_bands_and_observed_groups,
            kind=["forest", "xgboost", "lightgbm_poisson"],
            seed=seed,
            gaps=BOOLEAN,
            cuts=[1, 2, 3],
        ),
        of_trees(
            test_completions.test_shares_of_every_library,
            measure=["uniform", "columns"],
            group=[0, 1, 2],
        ),
    ],
    "mixtures": [
        of(
            test_mixtures.test_calibrated_folds,
            name=["forest", "xgboost", "svm"],
            method=["sigmoid", "isotonic"],
            **_ADVICE,
        ),
        of(test_mixtures.test_soft_votes, names=test_mixtures.VOTES, **_ADVICE),
        *[at_any_effort("mixture")] * 4,
    ],
    "linear": [
        of(test_linear.test_every_query_matches_exhaustive_search, **_LINEAR),
        of(test_linear.test_constrained_and_targeted_flips_match_exhaustive_search, **_LINEAR),
        of(test_linear.test_groups_and_observed_combinations, **_LINEAR | {"kind": ["classes"]}),
        of(test_linear.test_small_pipelines_match_exhaustive_search, seed=seed, classes=[2, 3]),
        of(
            test_linear.test_continuous_columns_match_corners_and_linear_programs,
            seed=seed,
            scores=[1, 3],
            scale=[1e-6, 1, 1e6],
            reach=[3, 1e12],
        ),
        of(
            test_linear_everywhere.test_discrete_domains_match_exhaustive_search,
            kind=test_linear_everywhere.KINDS,
            seed=seed,
        ),
        at_any_effort("linear", "linear pipeline"),
    ],
    "perceptrons": [
        by_definition(json_model("perceptron"), test_perceptrons.scaled),
        of(test_perceptrons.test_groups_domains_and_tolerances_match_enumeration, seed=seed),
        at_any_effort("perceptron"),
    ],
    "diagrams": [
        by_definition(json_model("fbdd")),
        by_definition(lambda random: test_diagrams.larger(random, 5)),
        at_any_effort("fbdd"),
    ],
    "json-networks": [
        by_definition(json_model("mlp"), test_bit_networks.scaled),
        of(test_bit_networks.test_groups_domains_and_tolerances_match_enumeration, seed=seed),
    ],
    "networks": [
        *[of(test_networks.test_finite_domains_equal_exhaustive_search, kind=WEIGHTS, seed=seed)]
        * 4,
        of(
            test_networks.test_continuous_domains_equal_an_exact_program,
            kind=["plain", "tiny", "huge", "uneven", "float32"],
            seed=seed,
        ),
        of(test_networks.test_a_tolerance_is_proved_right_up_to_the_exact_range, seed=seed),
        of(
            test_networks.test_advice_on_pipelines,
            prepare=[test_networks.steps, test_networks.curved_steps],
            classes=[2, 3],
            **_ADVICE,
        ),
        maybe_unsampled(
            of(
                test_networks_everywhere.test_small_domains_equal_the_definitions,
                seed=seed,
                classes=[0, 2, 3],
            )
        ),
        maybe_unsampled(at_any_effort("network", "network pipeline")),
    ],
    "circuits": [
        of(
            test_circuits.test_every_question_on_bits,
            name=CIRCUIT_KINDS,
            coverage=["given", "all"],
            seed=seed,
        ),
        of(test_circuits.test_limits_on_layers_and_robustness, seed=seed),
        of(test_circuits.test_gnostic_neurons, seed=seed),
        of(test_circuits.test_tolerances_and_thresholds, seed=seed),
        *[of(test_circuits.test_nothing_false_on_awkward_weights, weights=WEIGHTS, seed=seed)] * 6,
        *[of(test_circuits.test_nothing_false_on_larger_networks, seed=seed)] * 3,
    ],
    "circuits-on-regions": [
        of(test_circuits.test_a_domain_that_is_too_large_to_list, name=CIRCUIT_KINDS, seed=seed),
        of(test_circuit_regions.test_nothing_false_on_a_line, seed=seed),
        *[of(test_circuit_regions.test_nothing_false_on_whole_numbers, seed=seed)] * 4,
    ],
}
# Of the queries, in the same order. Where one is dear to check, the engine gets fewer.
SHARES = dict(zip(ENGINES, [18, 5, 2, 10, 16, 14, 12, 10, 11, 2], strict=True))
