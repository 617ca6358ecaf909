import sys

from sidedoor.cli.main import main

sys.exit(main())
