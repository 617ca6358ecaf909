defaults:
  - fictional
  - _self_

background_people: 4
