-- gpux.cuda: a module of kernels from CUDA C++.
local check = require "gpux.base.check"
local inputs = require "gpux.reuse.inputs"
local literal = require "gpux.base.literal"
local nvcc = require "gpux.cuda.nvcc"
local ptx = require "gpux.cuda.ptx"
local ptxas = require "gpux.cuda.ptxas"
local request_of = require "gpux.cuda.request"
local tables = require "gpux.base.tables"
local toolkit = require "gpux.cuda.toolkit"

---@param source string|gpux.File|gpux.CudaText
---@param options? gpux.CudaOptions
---@return gpux.Module
return function(source, options)
  local request = request_of(source, options)
  local _ <close> = inputs.quiet()
  local plan, problem = nvcc.plan(request)
  inputs.add("cuda", literal.encode(request), plan and plan.key or inputs.ABSENT)
  plan = plan or check.fail("%s", problem)
  for _, header in ipairs(plan.headers) do
    inputs.add("file", header)
  end
  local text = nvcc.ptx(plan)
  local counts = ptxas.count(text, request.file, plan.ptxas)
  if plan.ptxas and not counts then
    inputs.forbid_reuse "ptxas failed"
  end
  local folder = plan.ptxas ~= toolkit.find "ptxas" and plan.nvcc:match "^.*/" or nil
  local module = ptx.new_module(request.file .. ".ptx", text, tables.merge(counts or {}, { folder = folder }))
  module.sources = { [request.file:match "[^/\\]*$"] = request.text }
  return module
end
