-- What things cost in V100's process, TSMC 12 nm, with HBM2. This is the default table, and the
-- others are its differences. The tags in brackets are sources, listed in docs/estimates.md.
-- "estimate" marks a guess that has no source. [H100] marks a fit to that card's power, made in 5nm.lua's process.

-- Square microns. 12 nm is a variant of 16 nm, whose densities these are.
local TRANSISTOR = 1 / 28.9 -- [KM] 28.9 million a square millimetre
local FLOP = 5.98 * 7.7 / 28.9 -- [AL] a register's bit at 40 nm, shrunk by [KM]'s densities
local CELL = 0.074 -- [SR] of SRAM
local SMALL_BYTE = 8 * CELL / 0.393 -- [LC] cells fill 39.3% of a 32 KiB array
local LARGE_BYTE = 8 * CELL / 0.602 -- [LC] and 60.2% of a 512 KiB one
local MM2 = 1e6

local FP64 = 685300 * TRANSISTOR -- [LC]
local FP32 = FP64 * (23 * 23) / (52 * 52) -- [LC] by the square of the mantissa
local FP16 = FP64 * (10 * 10) / (52 * 52) -- [LC]
local INT = 177690 * TRANSISTOR -- [LC] with a multiplier
local MULTIPLIER = INT / 2 -- estimate

-- [JO] gives energy at 45 and 7 nm. These place 12 nm between them.
local LOGIC_OVER_7NM = 1.5 -- estimate; 45 nm is 2.6
local SRAM_OVER_7NM = 1.3 -- estimate; 45 nm is 1.3 at 8 KiB and 2.4 at 32 KiB
local FMA = (0.38 + 1.31) * LOGIC_OVER_7NM -- [JO] an add and a multiply

return {
  description = "TSMC 12 nm with HBM2, as in V100",

  -- Another process multiplies the entries below by these.
  scale = { logic = 1, sram = 1, logic_energy = 1, sram_energy = 1, wire_energy = 1 },

  area = { -- square microns
    sm = {
      partition = 1e6 * TRANSISTOR, -- estimate: fetch and branches
      issue_slot = 1e6 * TRANSISTOR, -- estimate: scheduler, decoder, dependence checks
      issue_lane = 4 * 32 * 4 * FLOP, -- estimate: a slot's ports and latches for four words of one lane
      warp = 2 * (3 * 128 + 100) * FLOP, -- estimate: three instructions and state, doubled for selection
      thread = 40 * FLOP, -- estimate: a program counter and predicates
      block = 320 * FLOP, -- estimate: barriers and bases
      register_byte = 1.5 * SMALL_BYTE, -- estimate: half as much again for a second port
      port_lane = 32 * 12 * TRANSISTOR, -- estimate: a word of a register bank's read port, with its multiplexer
      reuse_lane = 3 * 32 * FLOP, -- estimate: one lane of the reuse cache's three operands
      warp_start = 200e3 * TRANSISTOR, -- estimate: what starts a warp a cycle
      warp_setup = 50e3 * TRANSISTOR, -- estimate: what allots registers to a warp a cycle
      barrier_release = 20e3 * TRANSISTOR, -- estimate: what lets a warp a cycle leave a barrier
      path_byte = 4 * 8 * FLOP, -- estimate: four stages for a byte a cycle between a partition and L1
      rest = 8e6 * TRANSISTOR, -- estimate: textures
      -- Multiplies every part of an SM, for the wiring, clocks, pipelining and test logic that the
      -- counts above miss. The one fitted area: it makes V100's full die 815 mm2. [LC]'s own
      -- overheads for its cores are not used.
      overhead = 1.392, -- fitted
    },
    lane = {
      fp32 = FP32, -- [LC]
      int = INT - MULTIPLIER, -- [LC]
      multiplier = MULTIPLIER, -- of an integer lane that has its own
      fp64 = FP64, -- [LC]
      sfu = 3 * FP32, -- estimate
      fp16 = 2 * FP16, -- [LC] a lane takes a pair
      custom = FP32, -- estimate: set it for your instruction
      ldst = INT, -- estimate: address arithmetic and coalescing
      ldst_entry = 64 * FLOP, -- estimate: one lane of a queued instruction
      borrowed = 0.5, -- estimate: the share of its cost that a lane keeps if it `shares` another's
    },
    tensor = { -- the types are priced for each FLOP a cycle, which is half a multiplier
      core = 3 * 32 * 32 * FLOP, -- estimate: buffers for a register of each operand
      f16 = FP16 / 2, -- [LC]
      bf16 = FP16 / 2, -- estimate: as f16
      tf32 = FP16, -- estimate: two of f16's
      int8 = FP16 / 4, -- estimate: half of f16's
      f32_sum = FP16 / 8, -- estimate: the wider adders, for an f16 FLOP that has FP32 sums
      shared = 0.1, -- estimate: the share of its cost that a type keeps beside the dearest one
    },
    shared = {
      bank = 60e3 * TRANSISTOR, -- estimate: conflict checks and atomics
      crosspoint = 2 * 32 * 12 * TRANSISTOR, -- estimate: a word each way between a bank and a lane
    },
    cache = {
      l1_byte = SMALL_BYTE, -- [SR], [LC]; also of shared memory
      l2_byte = LARGE_BYTE * 9 / 8, -- [SR], [LC]; check bits: estimate
      l3_byte = LARGE_BYTE * 9 / 8, -- the same
      tag = 5 * SMALL_BYTE, -- estimate: 40 bits a line
      sector = SMALL_BYTE / 2, -- estimate: 4 bits a sector
      way = 128 * FLOP, -- estimate: a comparator, and its leg of the multiplexer
      port_byte = 320 * FLOP, -- estimate: datapath and queues for a byte a cycle
      mshr = 128 * FLOP, -- estimate: an address, and who waits for it
      write_buffer = 128 * SMALL_BYTE + 64 * FLOP, -- estimate: a line and its address
      bank = 30e3 * TRANSISTOR, -- estimate: an L1 data bank's decoder, conflict checks and leg of the crossbar
      tag_bank = 100e3 * TRANSISTOR, -- estimate: a further look-up a cycle, with its comparators and queue
      tlb_entry = 8 * SMALL_BYTE, -- estimate: a tag and a page number
      queued_line = 2 * SMALL_BYTE, -- estimate: the number of a line that a load waits for
      inlet_byte = 4 * 8 * FLOP, -- estimate: four stages for a byte a cycle of L2's requests
      atomic_sector = 8 * (INT - MULTIPLIER), -- estimate: integer lanes for a sector a cycle
      slice = 0.5 * MM2, -- estimate: an L2 or L3 slice's control and compression
    },
    chip = {
      link_byte = 4500, -- estimate: 16 wires of 14 mm at a pitch of 80 nm, on four layers
      block_start = 0.5 * MM2, -- estimate: what dispatches a block a cycle
      first_block = 0.05 * MM2, -- estimate: the same for empty SMs, which need no search for room
      joined_read = 1024 * 8 * SMALL_BYTE, -- estimate: a further reader of each of a GPC's 1024 latest reads
      -- It does not shrink with the process. [LC] for the PHYs of 16 PCIe lanes; estimate for the
      -- 20 mm2 of command processors, copy engines and video.
      rest = 16 * 0.48 * MM2 + 20 * MM2,
    },
    link = {
      pcie = 16 * 3962500 * TRANSISTOR / 32, -- for each GB/s: [LC]'s controller, whose 16 lanes give V100 32
      nvlink = 74632000 * TRANSISTOR / 50, -- for each GB/s: [LC]'s controller of a link
      nvlink_phy = 1.888 * MM2, -- [LC] of a link; it does not shrink
    },
    dram = {
      phy = 10.45 * MM2 / 225, -- for each GB/s: [LC] for a stack, which gives V100 225 GB/s
      channel = 552743000 * TRANSISTOR / 8, -- [LC] a stack's controller, which has eight
      entry = 64 * FLOP, -- estimate: a request that a bank's scheduler sees
    },
  },

  -- The die runs at threshold + per_ghz x its clock, and at `least` if that is more. A `supply` above 0
  -- replaces both. Estimates: 1 V at 1.53 GHz.
  voltage = { threshold = 0.35, per_ghz = 0.65 / 1.53, least = 0.7, supply = 0 },

  energy = { -- picojoules, with the die at 1 V
    sm = {
      instruction = (70 - 6) / 2.6 * LOGIC_OVER_7NM, -- [HO] a 45 nm CPU's, less its registers; 2.6: [JO]
      operands = 3, -- estimate: the operands that an active lane reads and writes in the register file
    },
    lane = { -- for each active lane
      fp32 = FMA, -- [JO]
      int = (0.75 * 0.03 + 0.25 * 1.48) * LOGIC_OVER_7NM, -- [JO] adds and multiplies; their mix: estimate
      fp64 = 8.7, -- [KE] a multiply-add, as projected for 10 nm
      sfu = 3 * FMA, -- estimate: three of fp32's
      fp16 = FMA / 2, -- estimate: a pair for half of fp32's
      ldst = 1, -- estimate
    },
    tensor = { flop = 0.825 }, -- [H100]
    -- A byte costs byte + growth x sqrt(the array's KiB). [JO]'s 7.5, 8.5 and 14 pJ for 8 bytes from
    -- 8 KiB, 32 KiB and 1 MiB lie within 4% of that curve.
    sram = { byte = 7 / 8 * SRAM_OVER_7NM, growth = 0.22 / 8 * SRAM_OVER_7NM },
    chip = {
      wire = 1.51, -- [H100] a byte over a millimetre, with its switches; [KE] has half for bare wires
      clock = 50, -- a square millimetre's cycle during a launch; estimate: 5nm.lua's, by density and logic_energy
      static = 38.6 / 815, -- watts a square millimetre: [AW] V100's static power
    },
    dram = {
      byte = 8 * (2.24 + 0.3), -- [OC] within the stack, and over the interposer
      interface = 36, -- [H100] a byte's PHY, controller and way to L2; bounded, at 7 pJ a bit with `byte`
      row_byte = 909 / 1024, -- [OC] for each byte of a row that is opened
      static = 32.3 / 900, -- watts for each GB/s of the peak, with the board: [AW] V100's constant power
    },
  },
}
