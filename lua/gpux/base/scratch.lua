-- Private temporary folders that go when gpux does, however it ends.
local check = require "gpux.base.check"
local core = require "gpux.core"
local files = require "gpux.base.files"

---@class gpux.ScratchFolder
---@field folder string
---@field package remover file*
local Scratch = {}
Scratch.__index = Scratch

function Scratch:__close()
  self.remover:close()
end

---@param text string a tool's output, which may name files in the folder
---@return string # with their base names alone
function Scratch:strip(text)
  return (text:gsub(self.folder:gsub("%p", "%%%0") .. "/", ""))
end

-- Its input ends when it is closed or gpux has gone. It outlives signals to the whole process group.
local REMOVER = "trap '' HUP INT QUIT TERM; exec >/dev/null 2>&1; read -r _; command -p rm -rf "

---The folder lasts until the value is closed. Its path is safe in any shell.
---@return gpux.ScratchFolder
return function()
  local status, output
  for _, parent in ipairs { (os.getenv "TMPDIR" or ""):match "^/[%w_./-]*$" or "/tmp", "/tmp" } do
    local folder = ("%s/gpux.%s"):format(parent, core.unique())
    local remover = io.popen(REMOVER .. folder, "w") or check.fail "cannot start a shell"
    status, output = files.shell("command -p mkdir -m 700 " .. folder)
    if status == 0 then
      return setmetatable({ folder = folder, remover = remover }, Scratch)
    end
    remover:close()
  end
  return check.fail("cannot make a temporary folder: %s", output)
end
