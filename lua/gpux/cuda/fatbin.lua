-- The PTX in a fat binary, which is how a CUDA program carries its device code: a header, and then
-- an image for each target. NVIDIA does not document the layout; this is what its tools write.
local core = require "gpux.core"
local ptxas = require "gpux.cuda.ptxas"

local fatbin = {}

local MAGIC = 0xBA55ED50
local HEADER = "< I4 xx I2 i8" -- the magic number, its own size, the images' size

-- Kind, own size, payload's size, compressed size, place of the options; target; flags; plain size
local IMAGE = "< I2 xx I4 i8 I4 I4 xxxx I4 xxxxxxxx i8 xxxxxxxx i8"
local PTX_KIND = 1
local LZ4, ZSTD, ONE_CHIP_ONLY = 0x2000, 0x8000, 0x300000

-- A fat binary holds every target's code, and PTX may be compressed 30,000 times.
local LARGEST_BINARY, LARGEST_PTX = 4 << 30, 1 << 30

-- Later targets have instructions that gpux lacks.
local NEWEST_TARGET = 90

local NO_PTX = "it has no PTX, only machine code; build it with -arch=compute_75, or add "
  .. "-gencode arch=compute_75,code=compute_75, and without -rdc=true or -dlto"

---@class gpux.FatImage
---@field kind integer
---@field target integer such as 75
---@field flags integer
---@field header string
---@field options_at integer in its header, from 0
---@field from integer where its payload starts
---@field length integer of its payload, without the padding if it is compressed
---@field size integer once decompressed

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
  local image = {
    kind = kind,
    target = target,
    flags = flags,
    header = bytes:sub(at, at + header - 1),
    options_at = options_at,
    from = at + header,
    length = flags & (LZ4 | ZSTD) ~= 0 and packed or payload,
    size = size,
  }
  return image, at + header + payload
end

---@param bytes string
---@return gpux.FatImage[]?
---@return string? reason
local function read_images(bytes)
  if #bytes < HEADER:packsize() or HEADER:unpack(bytes) ~= MAGIC then
    return nil, "it is no fat binary; build the program with nvcc or clang"
  end
  local _, header, size = HEADER:unpack(bytes)
  if header < HEADER:packsize() or size < 0 or size > #bytes - header then
    return nil, "its fat binary is cut short; build the program again"
  end
  local images, last = {}, header + size
  ---@type integer?
  local at = header + 1
  while at and at <= last do
    images[#images + 1], at = read_image(bytes, at, last)
  end
  return at and images, not at and "its fat binary is damaged; build the program again" or nil
end

---@param image gpux.FatImage
---@return number # higher is better
local function rank(image)
  local portability = image.flags & ONE_CHIP_ONLY == 0 and 0.5 or 0
  return (image.target <= NEWEST_TARGET and image.target or -image.target) + portability
end

---What the driver would pass to ptxas.
---@param image gpux.FatImage
---@return string
local function options_of(image)
  if image.options_at < IMAGE:packsize() or image.options_at + 8 > #image.header then
    return ""
  end
  local from, length = ("<I4I4"):unpack(image.header, image.options_at + 1)
  return image.header:sub(from + 1, from + length)
end

---@param bytes string
---@param image gpux.FatImage
---@return string?
---@return string? reason
local function text_of(bytes, image)
  local is_packed = image.flags & (LZ4 | ZSTD) ~= 0
  local size = is_packed and image.size or image.length
  if size > LARGEST_PTX then
    return nil, ("its PTX has %d bytes, and the limit is %d GiB"):format(size, LARGEST_PTX >> 30)
  end
  ---@type string?, string?
  local text, problem = bytes:sub(image.from, image.from + image.length - 1), nil
  if is_packed then
    text, problem = core.decompress(image.flags & ZSTD ~= 0 and "zstd" or "lz4", text --[[@as string]], image.size)
  end
  text = text and text:match "^[^\0]*"
  if not (text and text:find(".version", 1, true)) then
    return nil,
      ("its PTX cannot be read (%s); build it with -Xfatbin -compress=false"):format(problem or "it is no text")
  end
  return ptxas.with_options(text, options_of(image))
end

---The PTX for the highest target up to compute_90, or else for the lowest.
---@param bytes string from the header on; more may follow its end
---@return string?
---@return string? reason a clause about the program, with what to do
function fatbin.ptx(bytes)
  local images, reason = read_images(bytes)
  local best
  for _, image in ipairs(images or {}) do
    if image.kind == PTX_KIND and (not best or rank(image) > rank(best)) then
      best = image
    end
  end
  if not best then
    return nil, reason or NO_PTX
  end
  return text_of(bytes, best)
end

---The same from a program's memory, of which it reads no more than a sound header states.
---@param read fun(size: integer): string from the header on
---@return string?
---@return string? reason
function fatbin.fetch_ptx(read)
  local start = read(HEADER:packsize())
  local magic, header, size = HEADER:unpack(start)
  if magic == MAGIC and size > LARGEST_BINARY then
    return nil, ("its fat binary has %d bytes, and the limit is %d GiB"):format(size, LARGEST_BINARY >> 30)
  end
  return fatbin.ptx(magic == MAGIC and size >= 0 and read(header + size) or start)
end

return fatbin
