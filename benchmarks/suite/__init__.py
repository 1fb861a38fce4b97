"""The asv suite."""

import sys
from pathlib import Path

# asv installs only the package. The workloads come from the checkout, so that every commit meets the same ones.
sys.path.insert(0, str(Path(__file__).resolve().parents[2]))
