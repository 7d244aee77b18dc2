"""`python -m ankle_mpc_cli` is `ankle-mpc`."""

import sys

from ankle_mpc_cli import main

sys.exit(main())
