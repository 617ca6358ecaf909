# conda env create -f environment.yml, from the top of a checkout
name: sidedoor
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - pip
  - pip:
      - --constraint constraints.txt
      - --editable .
