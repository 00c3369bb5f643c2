-- A file from `gpux record` as a workload. See docs/programs.md.
local Machine = require "gpux.exec.machine"
local Replay = require "gpux.exec.replay"
local check = require "gpux.base.check"
local choose = require "gpux.base.choice"
local data_file = require "gpux.data.file"
local names = require "gpux.cuda.names"
local recording = require "gpux.exec.recording"
local tables = require "gpux.base.tables"

local loader = { recognises = recording.is_one }

-- The room in a frame beside its largest copy: for other commands, or for a module's PTX.
local SPARE_IN_FRAME = 1 << 30

---@param about gpux.MachineCommand
---@param name string
---@return integer[]
local function launches_named(about, name)
  local symbols, is_named, launches = tables.sorted_keys(about.kernels), {}, {}
  for _, symbol in ipairs(symbols) do
    is_named[about.kernels[symbol]] = select(2, pcall(names.find, { symbol }, name, "")) == symbol
  end
  for number = 1, #about.launches // 4 do
    launches[#launches + 1] = is_named[string.unpack("<I4", about.launches, 4 * number - 3)] and number or nil
  end
  return #launches > 0 and launches or check.unknown("kernel", name, tables.map(symbols, names.short))
end

---@param gpu gpux.Device
---@param path string
---@param params table
---@return table
local function replay(gpu, path, params)
  local what, about, largest_frame = "the recording's parameter ", recording.about(path)
  if largest_frame - SPARE_IN_FRAME > gpu.arch.dram.size then
    gpu:array("u8", largest_frame - SPARE_IN_FRAME) -- fails as its allocation would, before anything is unpacked
  end
  local timed = choose(what .. "timed", params.timed, #about.launches // 4, function(name)
    return launches_named(about, name)
  end)
  if not (params.tolerance >= 0 and params.tolerance < 1) then
    check.wrong(what .. "tolerance", params.tolerance, "a number from 0 to below 1")
  end
  local unchecked = choose(what .. "unchecked", params.unchecked, about.outputs)
  local machine <close> = Machine.new(gpu, {
    timed = timed,
    serial = check.type(what .. "serial", params.serial, "boolean"),
    timed_copies = check.type(what .. "timed_copies", params.timed_copies, "boolean"),
    flush_caches = check.type(what .. "flush_caches", params.flush_caches, "boolean"),
  })
  local player = Replay.new(machine, { path = path, tolerance = params.tolerance, unchecked = unchecked })
  recording.each_command(path, function(command)
    player:perform(command)
  end)
  return { outputs = player.counts }
end

---@param path string
---@return gpux.WorkloadSpec
function loader.load(path)
  local about, file = recording.about(path), data_file.new(path)
  return {
    name = path:match("[^/]*$"):gsub("(.)%.[^.]*$", "%1"),
    description = ("Replays the program %s, recorded on %s"):format(about.program, about.arch),
    params = {
      timed = "all",
      timed_copies = false,
      serial = false,
      flush_caches = false,
      tolerance = 1e-3,
      unchecked = "none",
    },
    run = function(gpu, params)
      return replay(gpu, file.path, params)
    end,
  }
end

return loader
