-- Timed copies between arrays. A Lua list at one end stands for an array on the host.
local check = require "gpux.base.check"
local copy_work = require "gpux.runtime.copy_work"
local core = require "gpux.core"

---@class gpux.CopyOptions
---@field count integer? elements; unless given, all from `from` on
---@field from integer? the first element of the source, counting from 0
---@field to integer? the first element of the destination

---@param what string
---@param value any
---@param gpu gpux.Device
---@return boolean is_array
local function check_end(what, value, gpu)
  local system = core.system_of(value)
  if system and system ~= gpu.queue.handle then
    check.fail("%s: the array is on another device, which is not of the same system", what)
  elseif not system and (type(value) ~= "table" or getmetatable(value)) then
    check.wrong(what, value, "an array or a list")
  end
  return system ~= nil
end

---@param to gpux.Array|table
---@param from gpux.Array|table
---@param options gpux.CopyOptions
---@return integer to
---@return integer from
---@return integer count
local function range_of(to, from, options)
  check.fields("copy", options, { "count", "from", "to" })
  local room = core.system_of(to) and #to
  if #from == 0 or room == 0 then
    check.fail "copy: there is nothing to copy, as one end is empty"
  elseif room and room ~= #from and next(options) == nil then
    check.fail("copy: the source has %d elements and the destination %d; give a count", #from, room)
  end
  local first = check.optional_whole("the copy's `from`", options.from, 0, #from - 1) or 0
  local place = check.optional_whole("the copy's `to`", options.to, 0, room and room - 1 or 1 << 40) or 0
  local most = math.min(#from - first, room and room - place or math.maxinteger)
  return place, first, check.whole("the copy's count", options.count or #from - first, 1, most)
end

---@param gpu gpux.Device
---@param to any
---@param from any
---@param options gpux.CopyOptions?
---@param after gpux.Queued[]? nil to follow all of the device's other work
---@return gpux.Queued
return function(gpu, to, from, options, after)
  local queue = gpu.queue
  local to_array, from_array = check_end("the copy's destination", to, gpu), check_end("the copy's source", from, gpu)
  if not to_array and not from_array then
    check.fail "a copy needs an array on a GPU at one end at least"
  elseif to_array and from_array and to.type ~= from.type then
    check.fail("copy: the source is an %s, and the destination an %s", tostring(from), tostring(to))
  end
  local place, first, count = range_of(to, from, options or {})
  if gpu.observers then
    gpu.observers:refuse_timelines_of "timed copies"
  end
  if not after then
    queue:drain(gpu.number)
  end

  local source = from_array and from or gpu:host_array(to.type, from)
  local destination = to_array and to or gpu:host_array(from.type, count)
  local addresses = { destination:address(to_array and place or 0), source:address(first) }
  local bytes = source:address(first + count) - addresses[2]
  local work = copy_work(gpu, addresses[1], addresses[2], bytes, after or {})
  function work.report()
    if not to_array then
      table.move(destination:list(), 1, count, place + 1, to)
    end
    queue.leftovers[#queue.leftovers + 1] = not to_array and destination or not from_array and source or nil
  end
  return queue:add(work, { to_array and addresses[1] or 0, addresses[2] }, after ~= nil)
end
