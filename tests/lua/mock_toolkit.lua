-- A project whose ptxas and nvdisasm are scripts that give stored listings: those of tests/cuda/plain.ptx,
-- which the recording of format 2 holds, and that of typed.cubin.
local Project = require "project"
local files = require "gpux.base.files"
local helpers = require "helpers"
local recording = require "gpux.exec.recording"

local mock = { FORMAT_2 = helpers.home .. "/tests/data/recordings/format_2.gpux" }

-- Its cubin is the target's name. Like the real one, it refuses `custom`, text that is not ASCII, and PTX
-- for a later GPU.
local PTXAS = [[#!/bin/sh
PATH=/usr/bin:/bin
[ "$1" = --version ] && exit
for word; do case $word in --gpu-name=*) target=${word#*=} ;; esac; done
echo "ptxas $target" >>calls
own=$(sed -n 's/^.target sm_\([0-9]*\).*/\1/p' "$2")
[ "$own" -gt "${target#sm_}" ] && echo "ptxas fatal   : SM version specified by .target is higher" && exit 255
grep -q 'custom\|needs sm_90' "$2" && ! grep -q 'target sm_90' "$2" && echo "ptxas $2, line 5; error   : No" && exit 255
LC_ALL=C grep -q '[^[:space:] -~]' "$2" && echo "ptxas fatal   : Unexpected non-ASCII character" && exit 255
echo "$target" >"$4"
]]

local NVDISASM = [[#!/bin/sh
PATH=/usr/bin:/bin
[ "$1" = --version ] && exit
echo nvdisasm >>calls
if grep -q ELF "$3"; then cat listings/typed; else cat "listings/$(cat "$3")"; fi
]]

---Scripts find `plain.ptx` and `typed.cubin` there.
function mock.project(script)
  local project = Project.new(script)
  project:write("tools/ptxas", PTXAS)
  project:write("tools/nvdisasm", NVDISASM)
  project:write("calls", "")
  project:shell "chmod +x tools/*"
  for copy, name in pairs {
    ["plain.ptx"] = "plain.ptx",
    ["typed.cubin"] = "typed.cubin",
    ["listings/typed"] = "typed.sass",
  } do
    project:write(copy, files.read(helpers.home .. "/tests/cuda/" .. name))
  end
  recording.each_command(mock.FORMAT_2, function(command)
    for targets, listing in pairs(command.listings or {}) do
      for target in targets:gmatch "%S+" do
        project:write("listings/" .. target, listing)
      end
    end
  end)
  function project:gpux(arguments)
    return self:shell('PATH="$PWD/tools" CUDA_HOME=/nowhere GPUX_CACHE=cache "$GPUX" ' .. arguments)
  end
  return project
end

return mock
