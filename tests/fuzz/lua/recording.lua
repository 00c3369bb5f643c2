-- Opens and replays a recording. Hashes and compression would stop every mutation, so an input is a byte of options
-- and then the plain frames, with FRAME between them. One that starts as a recording does is taken as the file itself.
local attempt = require "attempt"
local binaries = require "binaries"
local check = require "gpux.base.check"
local core = require "gpux.core"
local gpux = require "gpux"
local Machine = require "gpux.exec.machine"

local SMALL = gpux.arch { sms = 2, l2 = { size = "32KiB", slices = 1 }, dram = { channels = 1, size = "2MiB" } }
local ARCHS = { [0] = SMALL, SMALL:with { ["sm.warp_size"] = 64 } }
local TIMED = { [0] = "all", "none", "scale", "2-" }

-- A recording may rightly ask for any amount of work, so the fuzzer sets limits of its own.
Machine.MOST_PINNED = 2 << 20
local MOST_CYCLES, MOST_BLOCKS = 5000, 64

local Device = getmetatable(gpux.device(SMALL))
local queue_launch = Device.queue_launch
function Device:queue_launch(kernel, options, after)
  local blocks = 1.0 * options.grid[1] * options.grid[2] * options.grid[3]
  if blocks > MOST_BLOCKS then
    check.fail "the grid is too large to fuzz"
  end
  options.max_cycles = MOST_CYCLES
  return queue_launch(self, kernel, options, after)
end

local function file_of(bytes, lies_about_sizes)
  local frames = {}
  for frame in (bytes .. "FRAME"):gmatch "(.-)FRAME" do
    local is_lie = lies_about_sizes and #frame >= 8
    frames[#frames + 1] = is_lie and { core.compress(frame:sub(9)), (("<i8"):unpack(frame)) } or frame
  end
  return binaries.recording(frames)
end

return function(bytes, save)
  local options = bytes:byte() or 0
  local work = attempt(gpux.workload, save(options == 0x89 and bytes or file_of(bytes:sub(2), options & 64 ~= 0)))
  if work then
    local params = { timed = TIMED[options & 3], serial = options & 4 ~= 0, timed_copies = options & 8 ~= 0 }
    params.unchecked = options & 16 ~= 0 and "all" or "none"
    attempt(gpux.run, ARCHS[options >> 5 & 1], work:with(params))
  end
end
