-- What the copies and memsets that are not simulated leave in the caches. Only simulated work can
-- tell, so they are gathered until the next, and the rows of a 2D or 3D call become one again.
local Queue = require "gpux.runtime.queue"

---@class gpux.WrittenRows: gpux.core.Rows
---@field stream integer
---@field target gpux.Allocation
---@field source gpux.Allocation? if it is on the device
---@field is_upload boolean

---@class gpux.Warming
---@field package machine gpux.Machine
---@field package written gpux.WrittenRows[]
---@field package uploaded integer bytes of those that came from the host
local Warming = {}
Warming.__index = Warming

-- An H100's kernels find up to 3 MiB of uploads in its 50 MiB of L2, and nothing of 4 MiB or more,
-- whether in one copy or several. That is as if they had one of its 16 ways.
local UPLOADS_SHARE = 1 / 16

---@param machine gpux.Machine
---@return gpux.Warming
function Warming.new(machine)
  return setmetatable({ machine = machine, written = {}, uploaded = 0 }, Warming)
end

---Makes `row` the next of `rows` if it is like them, and keeps to their pitches.
---@param rows gpux.WrittenRows
---@param row gpux.WrittenRows
---@return boolean
local function extend(rows, row)
  for _, field in ipairs { "bytes", "stream", "target", "source", "is_upload" } do
    if rows[field] ~= row[field] then
      return false
    end
  end
  local to_pitch = rows.count == 1 and row.to - rows.to or rows.to_pitch
  local from_pitch = rows.count == 1 and row.from - rows.from or rows.from_pitch
  local is_next = row.to == rows.to + rows.count * to_pitch and row.from == rows.from + rows.count * from_pitch
  if not is_next or to_pitch < row.bytes or (row.source and from_pitch < row.bytes) then
    return false
  end
  rows.count, rows.to_pitch, rows.from_pitch = rows.count + 1, to_pitch, from_pitch
  return true
end

---@param stream integer
---@param to integer on the device
---@param from integer|"host"|nil an address on the device; nil for a memset
---@param bytes integer
function Warming:note(stream, to, from, bytes)
  local machine, address = self.machine, math.tointeger(from)
  if bytes == 0 or not machine:can_find_warm_caches() then
    return
  end
  ---@type gpux.WrittenRows
  local row = {
    stream = stream,
    target = machine:allocation_at(to),
    source = address and machine:allocation_at(address),
    is_upload = from == "host",
    to = to,
    from = address or 0,
    bytes = bytes,
    count = 1,
    to_pitch = 0,
    from_pitch = 0,
  }
  if #self.written == 0 or not extend(self.written[#self.written], row) then
    table.insert(self.written, row)
  end
  self.uploaded = self.uploaded + (row.is_upload and bytes or 0)
end

---Before a launch or a simulated copy is queued.
function Warming:apply()
  if #self.written == 0 then
    return
  end
  local gpu, written = self.machine.gpu, self.written
  local uploads_fit = self.uploaded <= gpu.arch.l2.size * UPLOADS_SHARE
  self.written, self.uploaded = {}, 0
  for _, rows in ipairs(written) do
    rows.keeps_destination = uploads_fit or not rows.is_upload
    rows.keeps_source = rows.source and not rows.source.is_freed
    if not rows.target.is_freed then
      self.machine.schedule:accompany(rows.stream, function(after)
        return gpu.queue:add_untimed(gpu.handle:warm(rows, Queue.handles(after)), gpu.number)
      end)
    end
  end
end

return Warming
