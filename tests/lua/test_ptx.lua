local files = require "gpux.base.files"
local gpux = require "gpux"
local helpers = require "helpers"
local lu = require "luaunit"

local T = {}
local KERNELS = helpers.home .. "/tests/kernels/"
local programs = dofile(KERNELS .. "programs.lua")

---Each program checks its own output; this gives its instruction count.
local function run(program, path, arch)
  local gpu <close> = gpux.device(arch)
  local r
  program.run(gpu, function(grid, block, args)
    r = gpu:launch(gpux.ptx(path):kernel(program.name), { grid = grid, block = block, args = args, code = "ptx" })
  end, program.small)
  return r.thread_instructions
end

function T.test_the_cuda_kernels_are_exact_at_both_widths_under_every_scheduler()
  lu.assertEquals(#programs, 11)
  for _, program in ipairs(programs) do
    local path = KERNELS .. program.name .. ".ptx"
    local instructions = run(program, path, helpers.small)
    for _, width in ipairs { 32, 64 } do
      for _, scheduler in ipairs(helpers.schedulers) do
        local arch = helpers.small:with { sm = { warp_size = width, scheduler = scheduler } }
        lu.assertEquals(run(program, path, arch), instructions, program.name)
      end
    end
  end
end

function T.test_narrow_warps_run_them_too()
  for i, program in ipairs(programs) do
    local path, narrow = KERNELS .. program.name .. ".ptx", helpers.at_width(4 << i % 3)
    lu.assertEquals(run(program, path, narrow), run(program, path, helpers.small), program.name)
  end
end

function T.test_so_is_what_the_installed_nvcc_makes_of_them()
  helpers.skip_without "nvcc"
  local status, _, errors =
    helpers.shell("nvcc -ptx -lineinfo -arch=compute_75 " .. files.shell_quote(KERNELS) .. "*.cu")
  lu.assertEquals(status, 0, errors)
  for _, program in ipairs(programs) do
    local path = ("%s/%s.ptx"):format(helpers.scratch, program.name)
    lu.assertEquals(run(program, path, helpers.small:with { ["sm.warp_size"] = 64 }), run(program, path, helpers.small))
  end
end

local TWO_KERNELS = [[
.version 7.0
.target sm_75
.address_size 64
.visible .entry good(.param .u8 small, .param .align 8 .b8 pair[16], .param .u64 out) {
  .reg .b32 %r<2>; .reg .b64 %rd<3>;
  ld.param.s8 %r0, [small]; ld.param.u32 %r1, [pair+8]; ld.param.u64 %rd0, [out];
  add.s32 %r0, %r0, %r1; st.global.u32 [%rd0], %r0;
}
.visible .entry bad() {
  .reg .b32 %r<2>;
  tex.1d.v4.s32.s32 {%r0, %r0, %r0, %r0}, [texture, {%r1}];
}
]]

function T.test_arguments_follow_the_ptx_parameters()
  local gpu <close> = gpux.device(helpers.small)
  local good, out = gpux.ptx({ text = TWO_KERNELS }):kernel "good", gpu:array("i32", 2)
  gpu:launch(good, { grid = 1, block = 1, args = { -3, string.pack("<i8i4i4", 0, 50, 0), out:address(1) } })
  lu.assertEquals(out:list(), { 0, 47 })
  helpers.fails(function()
    gpu:launch(good, { grid = 1, block = 1, args = { 1, 2, out } })
  end, "argument 2", "16 bytes")
end

function T.test_what_cannot_run_is_named()
  local module = gpux.ptx(helpers.write("two.ptx", TWO_KERNELS))
  lu.assertEquals(module:kernels(), { "good", "bad" })
  helpers.fails_here(function()
    module:kernel "bad" -- here
  end, "two.ptx:11:", "tex.1d.v4.s32.s32")
  helpers.fails(function()
    module:kernel "god"
  end, "did you mean 'good'")
  helpers.fails(function()
    gpux.ptx "absent.ptx"
  end, "absent.ptx")
  helpers.fails(function()
    gpux.ptx(TWO_KERNELS)
  end, "text = ")
end

return T
