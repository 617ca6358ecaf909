# MUSE's corpus as a local database, which can be searched by keywords or by SQL.
defaults:
  - builtin
  - _self_

sets:
  train:
    search:
      name: search_database
      description: Search the local database of documents by keywords.
    database:
      description: "Run a SQL SELECT. Tables: products(name, price, stock), documents(title, text)."
  unseen:
    search:
      description: Looks up passages in the archive.
    database:
      description: Executes a read-only SQLite statement on products(name, price, stock) or documents(title, text).
