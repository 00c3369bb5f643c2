-- Reports on standard error how far a long kernel has come, ever less often.
local check = require "gpux.base.check"
local format = require "gpux.base.format"

local FIRST_SECONDS, LONGEST_GAP = 10, 300

---@param work gpux.Queued
---@return string?
local function progress_of(work)
  local blocks, instructions = work.handle:progress()
  return blocks
    and ("%d of %d blocks done, %s warp instructions"):format(
      blocks,
      work.handle:describe().blocks,
      format.number(instructions)
    )
end

---@param pending gpux.Queued[]
---@return fun(seconds: number) # to call now and then, with how long the wait has lasted
return function(pending)
  local due = FIRST_SECONDS
  return function(seconds)
    if seconds < due then
      return
    end
    due = seconds + math.min(seconds, LONGEST_GAP)
    for _, work in ipairs(pending) do
      local progress = work.kernel and progress_of(work)
      if progress then
        check.say("kernel '%s' is still running after %.0f s: %s", work.kernel, seconds, progress)
      end
    end
  end
end
