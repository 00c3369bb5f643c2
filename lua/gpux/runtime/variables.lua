-- A device's own copy of each module's variables, which PTX and machine code share where they can.
local check = require "gpux.base.check"
local core = require "gpux.core"

---@class gpux.LoadedModule
---@field machine_code gpux.MachineCode? that it was first used with
---@field array gpux.Array?

---@class gpux.DeviceVariables
---@field package device gpux.core.Device
---@field package loaded table<gpux.core.Module, gpux.LoadedModule>
local Variables = {}
Variables.__index = Variables

---@param device gpux.core.Device
---@return gpux.DeviceVariables
function Variables.new(device)
  return setmetatable({ device = device, loaded = {} }, Variables)
end

local ONE_CODE = "this module's variables or function pointers differ between PTX and machine code, so one device "
  .. "cannot run it as both; set gpu.code before using it, or make a device for each code"

---@param module gpux.core.Module of the PTX, if there is any
---@param machine_code gpux.MachineCode? unless the PTX runs
---@param is_needed boolean makes the array if there is none yet
---@return gpux.Array?
function Variables:of(module, machine_code, is_needed)
  self.loaded[module] = self.loaded[module] or { machine_code = machine_code }
  local loaded = self.loaded[module]
  if loaded.machine_code ~= machine_code and (loaded.machine_code or machine_code or {}).is_exclusive then
    check.fail(ONE_CODE)
  elseif is_needed and not loaded.array then
    local handle = machine_code and machine_code.handle or module
    local array = core.array(self.device, "u8", handle:describe().variable_bytes, false)
    handle:initialise(self.device, array:address())
    loaded.array = array
  end
  return loaded.array
end

return Variables
