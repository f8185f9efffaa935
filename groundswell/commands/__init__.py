"""One module a command. Each has `register(commands)`, and imports heavy libraries only when run."""

import argparse
from typing import TypeAlias

Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"
