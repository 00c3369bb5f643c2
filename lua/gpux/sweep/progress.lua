-- A progress bar on standard error. Into a file or a pipe it writes a line now and then instead.
local core = require "gpux.core"
local format = require "gpux.base.format"

local SECONDS_BETWEEN = { terminal = 0.1, log = 5, silent = math.huge }

---@class gpux.Progress
---@field name string
---@field total integer
---@field done integer
---@field reused integer
---@field computed integer
---@field started number
---@field shown number
---@field mode "terminal"|"log"|"silent"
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
  local reused = self.reused > 0 and (" (%d reused)"):format(self.reused) or ""
  local line = ("%s [%s] %d/%d points%s%s"):format(self.name, bar, self.done, self.total, reused, ending)
  if self.mode ~= "silent" then
    io.stderr:write(self.mode == "terminal" and "\r" .. line .. "\27[K" or line .. "\n")
  end
  self.shown = core.wall_clock()
end

---@param name string
---@param total integer
---@param is_silent boolean
---@return gpux.Progress
function Progress.new(name, total, is_silent)
  local now, mode = core.wall_clock(), is_silent and "silent" or core.stderr_is_terminal() and "terminal" or "log"
  local self = {
    name = format.printable(name),
    total = total,
    done = 0,
    reused = 0,
    computed = 0,
    started = now,
    shown = now,
    mode = mode,
  }
  setmetatable(self, Progress)
  if mode == "terminal" then
    self:show ""
  end
  return self
end

---Counts points that take no time.
---@param points integer
function Progress:skip(points)
  self.done = self.done + points
end

---@param is_reused boolean
function Progress:advance(is_reused)
  local now = core.wall_clock()
  self.done = self.done + 1
  self.reused, self.computed = self.reused + (is_reused and 1 or 0), self.computed + (is_reused and 0 or 1)
  if now - self.shown >= SECONDS_BETWEEN[self.mode] and self.done < self.total then
    local left = (now - self.started) / self.computed * (self.total - self.done)
    self:show(self.computed > 0 and (", about %s left"):format(duration(left)) or "")
  end
end

---Takes back a point that is to run again.
---@param was_reused boolean?
function Progress:retract(was_reused)
  self.done, self.reused = self.done - 1, self.reused - (was_reused and 1 or 0)
end

---Makes room for a message.
function Progress:clear()
  io.stderr:write(self.mode == "terminal" and "\r\27[K" or "")
end

function Progress:finish()
  self:show((" in %.1f s"):format(core.wall_clock() - self.started))
  io.stderr:write(self.mode == "terminal" and "\n" or "")
  self.mode = "silent"
end

return Progress
