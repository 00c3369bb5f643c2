-- Runs a CUDA program, and answers the calls of its processes until it has ended.
local CallOrder = require "gpux.exec.call_order"
local Peer = require "gpux.exec.peer"
local Process = require "gpux.exec.process"
local check = require "gpux.base.check"
local core = require "gpux.core"
local lfs = require "lfs"
local shim = require "gpux.exec.shim"
local tables = require "gpux.base.tables"
local unsupported = require "gpux.exec.unsupported"

---@class gpux.Session
---@field machine gpux.Machine
---@field performer { perform: fun(self, command: gpux.MachineCommand): any } the machine, or its recorder
---@field program string its name
---@field registries gpux.Registry[] of every process so far
---@field problems string[] what the user was told
---@field failures string[] those of them that fail the run
---@field order gpux.CallOrder
---@field has_faulted boolean?
---@field status integer? the program's exit status
---@field signal string? what ended it
---@field polled { process: gpux.Process, since: number }? the latest to give a kernel pinned memory
---@field package reported table<string, true>
---@field package handles integer
local Session = {}
Session.__index = Session

---@param groups string files in `calls`
---@return table<string, gpux.Call>
local function calls_of(groups)
  local calls = {}
  for group in groups:gmatch "%S+" do
    calls = tables.merge(calls, (require("gpux.exec.calls." .. group)))
  end
  return calls
end

-- These need no working context, so a fault does not stop them.
local CONTEXT_FREE = calls_of "registration queries"
local CALLS = tables.merge(
  CONTEXT_FREE,
  calls_of "context memory hints copies streams events launches graphs functions occupancy symbols"
)

local SECONDS_BETWEEN_POLLS, SECONDS_OF_POLLING = 0.1, 2

---@param machine gpux.Machine
---@param performer? table
---@return gpux.Session
function Session.new(machine, performer)
  local self = { machine = machine, performer = performer or machine, registries = {}, problems = {}, reported = {} }
  self.handles, self.failures, self.order = 0x100, {}, CallOrder.new()
  return setmetatable(self, Session)
end

---For a stream or an event.
---@return integer
function Session:new_handle()
  self.handles = self.handles + 0x10
  return self.handles
end

---Says it once, as programs often ignore errors.
---@param name gpux.CudaError
---@param note string
---@param is_failure boolean?
function Session:report(name, note, is_failure)
  if not self.reported[note] then
    self.reported[note], self.problems[#self.problems + 1] = true, note
    self.failures[#self.failures + 1] = is_failure and note or nil
    check.say("cudaError%s: %s", name, note)
  end
end

---@param p gpux.Process
local function answer(p)
  local request = p.peer:request()
  p.request = request
  local succeeded, outcome = false, p.sticky
  if not p.sticky or CONTEXT_FREE[request.name] then
    succeeded, outcome = pcall(CALLS[request.name] or unsupported, p, table.unpack(request.arguments))
    outcome = not succeeded and p:code_for(outcome) or outcome
  end
  if not succeeded then
    p.last_errors[request.thread] = outcome
  end
  p.peer:reply(outcome or 0, request.after)
end

---@param p gpux.Process
---@return boolean is_alive
local function serve(p)
  local succeeded, problem = pcall(answer, p)
  if not succeeded and problem ~= Peer.GONE then
    error(problem, 0)
  elseif not succeeded then
    p:exit()
  end
  return succeeded
end

---Work runs only while the program waits for it. One that makes no call may be waiting too, for a
---kernel to write to pinned memory.
---@param self gpux.Session
local function run_for_polling_host(self)
  local polled = self.polled
  if polled and core.wall_clock() > polled.since + SECONDS_OF_POLLING then
    self.polled = nil
    if not self.machine.schedule:is_idle() then
      local succeeded, problem = pcall(self.machine.perform, self.machine, { op = "sync" })
      if not succeeded then
        polled.process:code_for(problem)
      end
    end
  end
end

---Linux gives a process's folder of threads two links, and one more for each thread.
---@param socket integer
---@return boolean
local function has_one_thread(socket)
  return lfs.attributes(("/proc/%d/task"):format(core.socket_process(socket)), "nlink") == 3
end

---@param command string[]
function Session:run(command)
  self.program = command[1]:match "[^/]*$"
  local child, control = core.start_program(command, shim.environment(), self.machine.memory:descriptor())
  local sockets, processes = { control }, {}
  local socket ---@type integer? whose call is being answered
  function self.machine.gpu.queue.is_host_idle()
    return socket ~= nil and next(processes, (next(processes))) == nil and has_one_thread(socket)
  end
  while next(processes) or not self.status do
    socket = core.socket_ready(sockets, #sockets > 0 and SECONDS_BETWEEN_POLLS or 0)
    local accepted = socket == control and core.socket_accept(control)
    if accepted then
      sockets[#sockets + 1], processes[accepted] = accepted, Process.new(self, accepted)
    elseif socket and (socket == control or not serve(processes[socket])) then
      processes[table.remove(sockets, tables.find(sockets, socket))] = nil
    elseif not socket and not self.status then
      self.status, self.signal = core.program_status(child, #sockets == 0)
    end
    if not socket then
      run_for_polling_host(self)
    elseif self.polled then
      self.polled.since = core.wall_clock()
    end
  end
  core.socket_close(control)
end

return Session
