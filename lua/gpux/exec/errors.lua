-- CUDA's error codes. A call fails by raising one; bindings/cudart/errors.c has their texts.
local errors = {}

---@enum (key) gpux.CudaError
errors.codes = {
  InvalidValue = 1,
  MemoryAllocation = 2,
  InitializationError = 3,
  InvalidConfiguration = 9,
  InvalidPitchValue = 12,
  InvalidSymbol = 13,
  InvalidMemcpyDirection = 21,
  InvalidDeviceFunction = 98,
  InvalidDevice = 101,
  NoKernelImageForDevice = 209,
  UnsupportedLimit = 215,
  PeerAccessUnsupported = 217,
  InvalidPtx = 218,
  InvalidResourceHandle = 400,
  IllegalState = 401,
  NotReady = 600,
  IllegalAddress = 700,
  LaunchOutOfResources = 701,
  PeerAccessNotEnabled = 705,
  Assert = 710,
  HostMemoryAlreadyRegistered = 712,
  HostMemoryNotRegistered = 713,
  MisalignedAddress = 716,
  LaunchFailure = 719,
  CooperativeLaunchTooLarge = 720,
  NotPermitted = 800,
  NotSupported = 801,
  StreamCaptureUnsupported = 900,
  StreamCaptureInvalidated = 901,
  StreamCaptureMerge = 902,
  StreamCaptureUnmatched = 903,
  StreamCaptureUnjoined = 904,
  StreamCaptureIsolation = 905,
  StreamCaptureImplicit = 906,
  CapturedEvent = 907,
  StreamCaptureWrongThread = 908,
  InvalidClusterSize = 912,
}

---@class gpux.Refusal
---@field name gpux.CudaError
---@field note string? for the user, whom the program may never tell
---@field reason string? for the warning about a refusal without a note
---@field is_failure boolean? a real GPU would have done the work, so the run fails

local FAILURES = { NotSupported = true, InvalidPtx = true, NoKernelImageForDevice = true }

---@param is_failure boolean? gpux or the arch refuses the call, and CUDA's rules do not
---@param name gpux.CudaError
---@param note? string
---@param ... any for the note's format
---@return any
function errors.refuse(is_failure, name, note, ...)
  error { name = name, note = note and note:format(...), is_failure = is_failure or FAILURES[name] }
end

---@param name gpux.CudaError
---@param note? string
---@param ... any for the note's format
---@return any
function errors.raise(name, note, ...)
  errors.refuse(false, name, note, ...)
end

---@generic T
---@param value T?
---@param name? gpux.CudaError InvalidValue unless given
---@param reason? string
---@return T
function errors.unless(value, name, reason)
  return value or error { name = name or "InvalidValue", reason = reason }
end

return errors
