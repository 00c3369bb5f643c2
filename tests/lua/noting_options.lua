-- `gpux noting_options.lua SCRIPT` runs the script as gpux would. For each field of the option tables that
-- the script passes, standard error gets a line that says whether it was given.
local check = require "gpux.check"
local files = require "gpux.files"
local script = require "gpux.cli.script"

local check_fields = check.fields

-- It keeps no state, which would become part of a point's key.
function check.fields(what, options, known)
  check_fields(what, options, known)
  local lines = {}
  for i, name in ipairs(what ~= "report" and known or {}) do -- only the library calls that one
    lines[i] = ("\n[%s] %s field %s\n"):format(options[name] == nil and "absent" or "given", what, name)
  end
  io.stderr:write(table.concat(lines))
end

script.run { path = arg[1], text = files.read(arg[1]), arguments = {} }
