"""timm imports torchvision, which its optimizers never use, and which must match torch's build."""

import sys
from unittest.mock import MagicMock

for _name in ("datasets", "ops", "ops.misc", "transforms", "transforms.functional"):
    globals()[_name] = sys.modules[f"{__name__}.{_name}"] = MagicMock()
