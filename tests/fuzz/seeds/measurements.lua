-- Each benchmark's columns, with made-up figures, as programs and spreadsheets write them.
local seeds = { words = { "\r\n", "\u{FEFF}", "\u{A0}", "1e999", "1.234,5", "1 234", '""', "Total", "#N/A", "nsys" } }

for _, text in ipairs {
  "gpu,footprint_kib,lines_128b,hops,latency_median_cycles\nv100,2,16,100,30.5\nv100,4,32,100,30.5\nv100,8,64,100,90\n",
  "gpu,version,sms,element_bytes,block_threads,footprint_kib,bandwidth_gb_s\nv100,a,80,8,256,2,1000.5\n",
  "gpu,version,grid_blocks,kib_per_block,distinct_chunks,footprint_kib,bandwidth_gb_s\na100,b,100,512,3,1536,900\n",
  "gpu,version,kernel,bytes_per_element,block_threads,blocks_per_sm,threads_per_sm,bandwidth_gb_s\n"
    .. "l4,c,init,8,16,1,16,9\n",
  "gpu,kernel,profiler,grid_blocks,block_threads,iters,time_cycles\nh100,emptykernel,ncu,64,32,0,5000\n"
    .. "h100,ffmakernel,ncu,1,32,4,6000\n",
  "gpu,benchmark,n,block_x,sum_of_kernel_cycles\nh100,gemm,32,8,5000\n",
  "gpu,op,warps,chains,cycles_per_warp_op\nv100,DFMA,1,1,8.5\n",
  "gpu,mode,elements,block_threads,time_per_pass_us\nv100,graph,4096,256,1.25\n",
  "gpu,pattern,element_bytes,stride_elements,block_x,row_pitch_elements,cycles_per_32_lane_load\n"
    .. "a100,block,4,,1,64,9.5\n",
} do
  table.insert(seeds, text)
  table.insert(seeds, "A title\r\n\r\n" .. text:upper():gsub("[,.\n]", { [","] = ";", ["."] = ",", ["\n"] = "\r\n" }))
end

return seeds
