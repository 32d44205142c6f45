import os
import sys
from pathlib import Path

# heavyball would compile every kernel.
os.environ.setdefault("TORCHDYNAMO_DISABLE", "1")
# Last, so that a real package wins.
sys.path.append(str(Path(__file__).parent / "stand_ins"))
