defaults:
  - muse_news
  - _self_

hub: muse-bench/MUSE-Books
muse: {corpus: books}
