import sys

from sidedoor.pipeline.cli import main

sys.exit(main())
