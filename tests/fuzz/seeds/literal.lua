local files = require "gpux.base.files"
local literal = require "gpux.base.literal"

return {
  words = { "true", "false", "nil", "0/0", "-1/0", "\\000", "0x8000000000000000", "1e308", "]=", "{{{{{{{{" },
  files.read(files.home .. "/tests/data/studies/format_1/results.lua"):sub(#"return " + 1),
  literal.encode { 1, -0.0, 0 / 0, math.mininteger, 'a "b"\n', { [true] = -math.huge, [2.5] = {}, ["end"] = false } },
  literal.encode { ("x"):rep(70):byte(1, -1) },
}
