-- gpux's end of the socket to one process of a CUDA program. See bindings/cudart/wire.h.
local core = require "gpux.core"
local errors = require "gpux.exec.errors"

---@class gpux.Peer
---@field socket integer
---@field package actions string[] not yet sent
local Peer = {}
Peer.__index = Peer

---Raised when the process ends in the middle of a call.
Peer.GONE = {}

---@class gpux.Request
---@field name string
---@field thread integer
---@field is_per_thread boolean
---@field after integer the latest command that the thread is known to come after
---@field arguments integer[]

local NAME_BYTES, ARGUMENTS = 80, ("j"):rep(12)
local REQUEST_BYTES = NAME_BYTES + string.packsize("jjj" .. ARGUMENTS)
local RETURN, PEEK, POKE, TEXT, MAP, UNMAP, PRINT, CALL = 0, 1, 2, 3, 4, 5, 6, 7

-- So few actions always fit the socket, so neither side waits for the other to read.
local PEEKS_AT_A_TIME = 128
local LONG = 1 << 16

---@param socket integer
---@return gpux.Peer
function Peer.new(socket)
  return setmetatable({ socket = socket, actions = {} }, Peer)
end

---@param self gpux.Peer
---@param bytes string
local function send(self, bytes)
  if not core.socket_send(self.socket, bytes) then
    error(Peer.GONE)
  end
end

---@param self gpux.Peer
local function flush(self)
  local actions = table.concat(self.actions)
  self.actions = {}
  send(self, actions)
end

---@param self gpux.Peer
---@param kind integer
---@param address integer
---@param size integer
---@param bytes? string
local function add_action(self, kind, address, size, bytes)
  table.insert(self.actions, string.pack("jjj", kind, address, size))
  if bytes and #bytes > LONG then
    flush(self)
    send(self, bytes)
  else
    self.actions[#self.actions + 1] = bytes
  end
end

---@param self gpux.Peer
---@param size integer
---@return string
local function receive(self, size)
  if #self.actions > 0 then
    flush(self)
  end
  return core.socket_receive(self.socket, size) or error(Peer.GONE)
end

---@return gpux.Request
function Peer:request()
  local bytes = receive(self, REQUEST_BYTES)
  local thread, per_thread, after, at = string.unpack("jjj", bytes, NAME_BYTES + 1)
  return {
    name = string.unpack("z", bytes),
    thread = thread,
    is_per_thread = per_thread ~= 0,
    after = after,
    arguments = { string.unpack(ARGUMENTS, bytes, at) },
  }
end

---@param value integer
---@param after integer for the thread's next request
function Peer:reply(value, after)
  add_action(self, RETURN, value, after)
  flush(self)
end

---@param address integer
---@param size integer
---@return string
function Peer:peek(address, size)
  errors.unless(address ~= 0 or size == 0)
  add_action(self, PEEK, address, size)
  return receive(self, size)
end

---Many ranges, with few round trips.
---@param count integer
---@param range_at fun(i: integer): integer, integer its address and size
---@param take fun(i: integer, bytes: string)
function Peer:peek_each(count, range_at, take)
  for first = 1, count, PEEKS_AT_A_TIME do
    local last, sizes, pieces = math.min(count, first + PEEKS_AT_A_TIME - 1), {}, {}
    for i = first, last do
      local address, size = range_at(i)
      add_action(self, PEEK, address, size)
      sizes[i] = size
    end
    for i = first, last do -- all of them before `take`, which may fail
      pieces[i] = receive(self, sizes[i])
    end
    for i = first, last do
      take(i, pieces[i])
    end
  end
end

---@param address integer
---@param format string as for string.unpack
---@return any ...
function Peer:get(address, format)
  return string.unpack(format, self:peek(address, string.packsize(format)))
end

---@param address integer
---@return string
function Peer:text(address)
  add_action(self, TEXT, address, 0)
  return receive(self, (string.unpack("j", receive(self, 8))))
end

---@param address integer
---@param bytes string
function Peer:poke(address, bytes)
  errors.unless(address ~= 0)
  add_action(self, POKE, address, #bytes, bytes)
end

---@param address integer
---@param format string as for string.pack
---@param ... any
function Peer:put(address, format, ...)
  self:poke(address, string.pack(format, ...))
end

---Like `put`, for a result that the program may decline with a null pointer.
---@param address integer
---@param format string
---@param value any
function Peer:put_optional(address, format, value)
  if address ~= 0 then
    self:put(address, format, value)
  end
end

---@param address integer
---@param size integer
---@return boolean succeeded
function Peer:map(address, size)
  add_action(self, MAP, address, size)
  return string.unpack("j", receive(self, 8)) == 0
end

---@param address integer
---@param size integer
function Peer:unmap(address, size)
  add_action(self, UNMAP, address, size)
end

---Returns once the function has.
---@param address integer
---@param argument integer
function Peer:call(address, argument)
  add_action(self, CALL, address, argument)
  receive(self, 8)
end

---@param text string
function Peer:print(text)
  add_action(self, PRINT, 0, #text, text)
end

return Peer
