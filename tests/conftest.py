"""Property tests repeat exactly. SUFFICE_SOAK=20 runs twenty times as many, freshly drawn."""

import os

from hypothesis import HealthCheck, Phase, settings

SOAK = int(os.environ.get("SUFFICE_SOAK", "0"))

settings.register_profile(
    "suffice",
    max_examples=15 * (SOAK or 1),
    derandomize=not SOAK,
    database=None,
    deadline=None,  # The first example compiles the kernels.
    phases=[Phase.explicit, Phase.generate, Phase.shrink],
    print_blob=True,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("suffice")
