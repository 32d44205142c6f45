import sys
from pathlib import Path

from .cli import main

# `python -m` puts the folder first, where a source checkout would shadow the build under test.
if sys.path[0] == str(Path.cwd()):
    del sys.path[0]
sys.exit(main())
