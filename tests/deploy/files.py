"""The deployment files."""

from pathlib import Path

import yaml

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"
RULE_FILE = DEPLOY / "prometheus/alerts.yml"
RULES = yaml.safe_load(RULE_FILE.read_text())
