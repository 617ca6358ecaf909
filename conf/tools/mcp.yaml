# Evaluation also meets the tools of an MCP server. Set its command or its url.
defaults:
  - builtin
  - _self_

sets:
  mcp:
    mcp:
      command: []           # a program and its arguments, for a server on stdio
      env: []               # names of the environment variables that it is given, such as its key
      url: null             # a server on streamable HTTP
      api_key_env: null     # the variable that holds its bearer token
      tools: null           # those that the model may call; null is those that the server marks as read-only
      show_errors: false    # true shows a tool's errors to the model; false retries them, and then fails the job
