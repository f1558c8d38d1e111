import os
import sys

# Container images often set this, and each process that a test starts would then compile the project anew.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False
