-- The PTX and machine code in a fat binary, which is how a CUDA program carries its device code: a header, and then
-- an image for each target. NVIDIA does not document the layout; this is what its tools write.
local core = require "gpux.core"
local cubin = require "gpux.cuda.cubin"
local isa = require "gpux.arch.isa"
local ptxas_options = require "gpux.cuda.ptxas_options"
local tables = require "gpux.base.tables"

local fatbin = {}

local MAGIC = 0xBA55ED50
local HEADER = "< I4 xx I2 i8" -- the magic number, its own size, the images' size

-- Kind, own size, payload's size, compressed size, place of the options; target; flags; plain size
local IMAGE = "< I2 xx I4 i8 I4 I4 xxxx I4 xxxxxxxx i8 xxxxxxxx i8"
local PTX, MACHINE_CODE = 1, 2
local LZ4, ZSTD = 0x2000, 0x8000
local ONE_CHIP, ONE_FAMILY = 0x100000, 0x200000 -- as in sm_90a and sm_100f

-- A fat binary holds every target's code, and PTX may be compressed 30,000 times.
local LARGEST_BINARY, LARGEST_PTX = 4 << 30, 1 << 30

local NO_PTX = "it has no PTX, only machine code%s; %s, and build it without -rdc=true or -dlto"
local OTHER_CODE = "the program's machine code for sm_%d has no PTX, so that for compute_%d runs in its place; %s"
local NO_OPTIONS = "it was built with ptxas's options file %s, which is not here; copy it, or build with its options"

---@class gpux.FatImage
---@field kind integer
---@field target integer such as 75
---@field flags integer
---@field options string what the driver would pass to ptxas
---@field format "zstd"|"lz4"|nil of its compression
---@field from integer where its payload starts
---@field length integer of its payload, without the padding if it is compressed
---@field size integer once decompressed

---@param header string an image's
---@param at integer from 0
---@return string
local function options_in(header, at)
  if at < IMAGE:packsize() or at + 8 > #header then
    return ""
  end
  local from, length = ("<I4I4"):unpack(header, at + 1)
  return header:sub(from + 1, from + length)
end

---@param bytes string
---@param at integer
---@param last integer
---@return gpux.FatImage? nil unless it ends by `last`
---@return integer? next
local function read_image(bytes, at, last)
  local room = last - at + 1
  if room < IMAGE:packsize() then
    return nil
  end
  local kind, header, payload, packed, options_at, target, flags, size = IMAGE:unpack(bytes, at)
  if header < IMAGE:packsize() or payload < 0 or payload > room - header or packed > payload then
    return nil
  end
  local format = flags & ZSTD ~= 0 and "zstd" or flags & LZ4 ~= 0 and "lz4" or nil
  local image = {
    kind = kind,
    target = target,
    flags = flags,
    options = options_in(bytes:sub(at, at + header - 1), options_at),
    from = at + header,
    length = format and packed or payload,
    size = format and size or payload,
    format = format,
  }
  return image, at + header + payload
end

---Reads no more than a sound header states.
---@param read fun(size: integer): string
---@return string? bytes
---@return gpux.FatImage[]|string images or else the reason
local function read_images(read)
  local start = read(HEADER:packsize())
  local magic, header, size = HEADER:unpack(start .. ("\0"):rep(HEADER:packsize()))
  if magic ~= MAGIC then
    return nil, "it is no fat binary; build the program with nvcc or clang"
  elseif size > LARGEST_BINARY then
    return nil, ("its fat binary has %d bytes, and the limit is %d GiB"):format(size, LARGEST_BINARY >> 30)
  end
  local bytes = header >= HEADER:packsize() and size >= 0 and read(header + size)
  if not bytes or #bytes < header + size then
    return nil, "its fat binary is cut short; build the program again"
  end
  local images, last = {}, header + size
  ---@type integer?
  local at = header + 1
  while at and at <= last do
    images[#images + 1], at = read_image(bytes, at, last)
  end
  return at and bytes, at and images or "its fat binary is damaged; build the program again"
end

---@param bytes string
---@return boolean
function fatbin.is(bytes)
  return bytes:sub(1, 4) == ("<I4"):pack(MAGIC)
end

---PTX suits every later device, and machine code those of its major version.
---@param image gpux.FatImage
---@param capability integer
---@return boolean
local function suits(image, capability)
  if image.flags & ONE_CHIP ~= 0 then
    return image.target == capability
  end
  local is_portable = image.kind == PTX and image.flags & ONE_FAMILY == 0
  return image.target <= capability and (is_portable or image.target // 10 == capability // 10)
end

---Those that suit come first, the newest and then the most specific; then the nearest and most portable.
---@param image gpux.FatImage
---@param capability integer
---@return number # higher is better, and positive if it suits
local function rank(image, capability)
  local specificity = image.flags & ONE_CHIP ~= 0 and 0.2 or image.flags & ONE_FAMILY ~= 0 and 0.1 or 0
  return suits(image, capability) and 1 + image.target + specificity
    or -math.abs(image.target - capability) - specificity
end

---@param images gpux.FatImage[]
---@param kind integer
---@param capability integer
---@return gpux.FatImage?
local function best_of(images, kind, capability)
  local best
  for _, image in ipairs(images) do
    if image.kind == kind and (not best or rank(image, capability) > rank(best, capability)) then
      best = image
    end
  end
  return best
end

---@param code gpux.FatImage?
---@return string # how to get its PTX into the program
local function advice_for(code)
  local suffix = code and (code.flags & ONE_CHIP ~= 0 and "a" or code.flags & ONE_FAMILY ~= 0 and "f") or ""
  local target = (code and code.target or 75) .. suffix
  return ("add -gencode arch=compute_%s,code=compute_%s"):format(target, target)
end

---A driver takes machine code before any PTX, so the PTX of that code's target stands for it. Code is often
---made from earlier PTX of its own major version, so only other PTX earns a warning.
---@param images gpux.FatImage[]
---@param code gpux.FatImage? the best machine code
---@param capability integer
---@return gpux.FatImage?
---@return string? warning
local function choose(images, code, capability)
  local newest = best_of(images, PTX, capability)
  if not (newest and code and suits(code, capability)) then
    return newest
  end
  for _, image in ipairs(images) do
    local is_alike = image.target == code.target and (image.flags ~ code.flags) & (ONE_CHIP | ONE_FAMILY) == 0
    if image.kind == PTX and is_alike then
      return image
    end
  end
  local may_be_source = newest.target <= code.target and newest.target // 10 == code.target // 10
  return newest, not may_be_source and OTHER_CODE:format(code.target, newest.target, advice_for(code)) or nil
end

---@param bytes string
---@param image gpux.FatImage
---@return string?
---@return string? problem
local function payload_of(bytes, image)
  local payload = bytes:sub(image.from, image.from + image.length - 1)
  if not image.format then
    return payload
  end
  return core.decompress(image.format, payload, image.size)
end

---@param bytes string
---@param image gpux.FatImage
---@return string?
---@return string? reason
local function text_of(bytes, image)
  if image.size > LARGEST_PTX then
    return nil, ("its PTX has %d bytes, and the limit is %d GiB"):format(image.size, LARGEST_PTX >> 30)
  end
  local text, problem = payload_of(bytes, image)
  text = text and text:match "^[^\0]*"
  if not text or text == "" or text:find "[\1-\8\14-\31]" then
    return nil,
      ("its PTX cannot be read (%s); build it with -Xfatbin -compress=false"):format(problem or "it is no text")
  end
  return text
end

---Machine code has a note of the options that made it, with those from options files.
---@param bytes string
---@param image gpux.FatImage?
---@return gpux.PtxasOptions?
local function noted_options(bytes, image)
  local code = image and image.size <= LARGEST_PTX and payload_of(bytes, image) or ""
  local elf = core.elf(code)
  local note = elf and elf.sections[".note.nv.tkinfo"]
  for line in code:sub(note and note.offset + 1 or 1, note and note.offset + note.size or 0):gmatch "[^\0]+" do
    if line:find("-arch sm_", 1, true) then
      return (ptxas_options.parse(line, false))
    end
  end
  return nil
end

---The PTX that a driver would choose for a device, or else the nearest, with its options attached.
---@param read fun(size: integer): string gives a program's bytes from the header on
---@param capability integer the device's, such as 75
---@return string?
---@return string? reason a clause about the program, with what to do; beside PTX, a warning
function fatbin.ptx(read, capability)
  local bytes, images = read_images(read)
  if not bytes then
    return nil, images --[[@as string]]
  end
  ---@cast images gpux.FatImage[]
  local code = best_of(images, MACHINE_CODE, capability)
  local image, warning = choose(images, code, capability)
  if not image then
    local is_unknown = code and not tables.find(isa.TARGETS, code.target)
    local target = code and is_unknown and (" for sm_%d, which gpux does not run"):format(code.target) or ""
    return nil, NO_PTX:format(target, advice_for(code))
  end
  local options, reason = ptxas_options.parse(image.options, false) or noted_options(bytes, code), nil
  if not options then
    options, reason = ptxas_options.parse(image.options, true)
  end
  if not options then
    return nil, NO_OPTIONS:format(reason)
  end
  local text, problem = text_of(bytes, image)
  return text and ptxas_options.attach(text, options), problem or warning
end

---The machine code that a driver would choose for a device, or else the nearest that gpux can run.
---@param read fun(size: integer): string as for `fatbin.ptx`
---@param target integer
---@return string? cubin
---@return boolean? suits a driver would choose it
function fatbin.cubin(read, target)
  local bytes, images = read_images(read)
  local known = tables.keep(bytes and images --[[@as gpux.FatImage[] ]] or {}, function(image)
    return tables.find(isa.TARGETS, image.target) and image.size <= LARGEST_PTX
  end)
  local image = best_of(known, MACHINE_CODE, target)
  local payload = bytes and image and payload_of(bytes, image)
  if image and payload and not cubin.objection(payload) then
    return payload, suits(image, target)
  end
  return nil
end

return fatbin
