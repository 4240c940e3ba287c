"""Libraries that only some features need, and the command that installs each."""

from __future__ import annotations

import importlib

from suffice.errors import BadInput, SufficeError

# Never an extra of suffice itself: it is not on PyPI, so pip could fetch a namesake.
_PACKAGES = {"sklearn": "scikit-learn", "transformers": '"transformers>=5"'}


def require_installed(doing: str, *modules: str, error: type[SufficeError] = BadInput) -> None:
    """Import these modules. `doing` starts the message, as in "Reading xlsx"."""
    libraries = [module.partition(".")[0] for module in modules]
    for module, library in zip(modules, libraries, strict=True):
        try:
            importlib.import_module(module)
        except (ImportError, OSError, ValueError) as failure:  # The last two: a broken build.
            cause = str(failure).strip().partition("\n")[0][:200].rstrip(". :")
            packages = " ".join(_PACKAGES.get(own, own) for own in libraries)
            raise error(
                f"{doing} needs {library}, which cannot be imported ({cause}). "
                f"Install it with: pip install {packages}"
            ) from failure
