-- Installed as share/lua/5.4/gpux.lua, where stock Lua looks. It hands over to the library itself.
local lfs = require "lfs"

local path = debug.getinfo(1, "S").source:sub(2)
path = path:find "^/" and path or lfs.currentdir() .. "/" .. path
local prefix = path:match "^(.*)/share/lua/5%.4/+gpux%.lua$" or path:match "^.*/" .. "../../.."
local library = prefix .. "/share/gpux/lua/"

-- Older distributions file argparse and dkjson, which are pure Lua, under 5.3 only.
package.path = ("%s?.lua;%s?/init.lua;%s;/usr/share/lua/5.3/?.lua"):format(library, library, package.path)
package.preload["gpux.core"] = assert(package.loadlib(prefix .. "/lib/gpux/core.so", "luaopen_gpux_core"))
package.loaded.gpux = dofile(library .. "gpux/init.lua")
require("gpux.reuse.library").snapshot()
return package.loaded.gpux
