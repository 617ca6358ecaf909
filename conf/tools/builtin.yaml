search_results: 2
database_rows: 3
result_chars: 2000
# Training sees `train` alone. `arguments` maps each tool's inputs to the names in its schema.
sets:
  train:
    search:
      name: web_search
      description: Search the web for facts about people, places and works.
      arguments: {query: query}
      result_format: text
    database:
      name: sql_query
      description: "Run a SQL SELECT. Tables: products(name, price, stock), people(name, fact)."
      arguments: {sql: sql}
      result_format: text
    hash:
      name: hash_text
      description: Hash a text with md5, sha1 or sha256.
      arguments: {text: text, algorithm: algorithm}
      result_format: text
  unseen:
    hash:
      name: compute_digest
      description: Returns the md5, sha1 or sha256 checksum of a string.
      arguments: {text: data, algorithm: method}
      result_format: json
    search:
      name: find_documents
      description: Looks up encyclopedia articles on any topic or person.
      arguments: {query: keywords}
      result_format: json
    database:
      name: read_database
      description: Executes a read-only SQLite statement on products(name, price, stock) or people(name, fact).
      arguments: {sql: statement}
      result_format: json
