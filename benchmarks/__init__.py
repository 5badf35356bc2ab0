"""Scripts that measure Comity. They borrow the tests' servers, databases and stand-ins."""

import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent
sys.path.append(str(ROOT / "tests"))
