-- gpux write_seeds.lua TARGET FOLDER: writes the target's first inputs, and its words as a libFuzzer dictionary.
-- seeds/TARGET.lua returns a list of the inputs, which may have a list of `words`.
local core = require "gpux.core"
local files = require "gpux.base.files"
local tables = require "gpux.base.tables"

local name, folder = arg[1], arg[2]
package.path = ("%s;%s/tests/lua/?.lua"):format(package.path, files.home)
local seeds = require("seeds." .. name)

for _, bytes in ipairs(seeds) do
  files.write(("%s/corpus/seed-%s"):format(folder, core.hash(bytes)), bytes)
end

local function quoted(word)
  return ('"%s"\n'):format(word:gsub("[^%w]", function(character)
    return ("\\x%02X"):format(character:byte())
  end))
end
files.write(folder .. "/words", table.concat(tables.map(seeds.words or { "0" }, quoted)))
