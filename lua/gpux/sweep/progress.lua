-- A progress bar on standard error. Into a file or a pipe it writes a line now and then instead.
local core = require "gpux.core"
local format = require "gpux.format"

local SECONDS_BETWEEN = { terminal = 0.1, log = 5 }

---@class gpux.Progress
---@field name string
---@field total integer
---@field done integer
---@field started number
---@field shown number
---@field mode "terminal"|"log"
local Progress = {}
Progress.__index = Progress

---@param seconds number
---@return string
local function duration(seconds)
  local whole = math.ceil(seconds)
  if whole < 60 then
    return ("%d s"):format(whole)
  end
  return whole < 3600 and ("%d min %02d s"):format(whole // 60, whole % 60)
    or ("%d h %02d min"):format(whole // 3600, whole // 60 % 60)
end

---@param ending string
function Progress:show(ending)
  local bar = format.bar(self.total > 0 and self.done / self.total or 1, 24)
  local line = ("%s [%s] %d/%d points%s"):format(self.name, bar, self.done, self.total, ending)
  io.stderr:write(self.mode == "terminal" and "\r" .. line .. "\27[K" or line .. "\n")
  self.shown = core.wall_clock()
end

---@param name string
---@param total integer
---@return gpux.Progress
function Progress.new(name, total)
  local now, mode = core.wall_clock(), core.stderr_is_terminal() and "terminal" or "log"
  local self = setmetatable({ name = name, total = total, done = 0, started = now, shown = now, mode = mode }, Progress)
  if mode == "terminal" then
    self:show ""
  end
  return self
end

function Progress:advance()
  local now = core.wall_clock()
  self.done = self.done + 1
  if now - self.shown >= SECONDS_BETWEEN[self.mode] and self.done < self.total then
    self:show((", about %s left"):format(duration((now - self.started) / self.done * (self.total - self.done))))
  end
end

function Progress:finish()
  self:show((" in %.1f s"):format(core.wall_clock() - self.started))
  io.stderr:write(self.mode == "terminal" and "\n" or "")
end

return Progress
