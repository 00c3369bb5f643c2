-- The text in which a study keeps its rows. Whatever is read must come back the same after it is written.
local attempt = require "attempt"
local literal = require "gpux.base.literal"

return function(bytes)
  local value = literal.decode(bytes)
  local text = value ~= nil and attempt(literal.encode, value)
  if text and not text:find "%[{" then -- tables that are keys have no order
    assert(literal.encode(literal.decode(text)) == text, "it changed on its way through a file")
  end
end
