-- What a sweep gives a script while other shards still have points to compute. Its methods do
-- nothing, so the script goes on to its other sweeps; it ends where it would need the rows.
local check = require "gpux.base.check"
local options = require "gpux.base.options"
local study = require "gpux.study"

local WRITES_A_FILE = { plot = true, export = true, report = true }

---@param run gpux.Run
---@return gpux.Study
return function(run)
  run.progress:finish()
  run.report_failures(run:study())
  check.say("this shard of '%s' is done; when all are, run the script without --shard", run.spec.name)
  local known = {
    name = run.spec.name,
    folder = run.folder,
    csv = run.folder .. "/results.csv",
    axes = run.plan.space.axes,
    computed = run.computed,
    reused = run.reused,
  }
  return setmetatable(known, {
    __index = function(self, name)
      if name == "front" then
        return self
      elseif not study.has_method(name) then
        check.say("the script stops here, where it needs every point of '%s'", self.name)
        os.exit(options.failed_points == 0, true)
      end
      return function()
        return WRITES_A_FILE[name] and "(not written until every shard is done)" or self
      end
    end,
  })
end
