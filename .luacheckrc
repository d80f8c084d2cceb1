-- Redis runs each script after the libraries on its "-- uses:" line, as one chunk. So the top-level
-- locals of those libraries are known in it, and are unused only if no such file mentions them.
std = 'lua51'
max_line_length = 100
read_globals = {'redis', 'KEYS', 'ARGV', 'cjson', 'cmsgpack', 'struct', 'bit'}

local texts, paths_named = {}, {}
for path in io.popen('git ls-files --cached --others --exclude-standard "*.lua"'):lines() do
    local file = io.open(path)
    if file then
        texts[path] = '\n' .. file:read('*a')
        file:close()
        local name = path:match('([^/]+)%.lua$')
        paths_named[name] = paths_named[name] or {}
        table.insert(paths_named[name], path)
        files[path] = {read_globals = {}, ignore = {}}
    end
end

local function collect_libraries(path, libraries)
    for name in (texts[path]:match('\n%-%- uses: ([^\n]*)') or ''):gmatch('[%a_]+') do
        for _, library in ipairs(paths_named[name] or {}) do
            if library ~= path and not libraries[library] then
                libraries[library] = true
                collect_libraries(library, libraries)
            end
        end
    end
    return libraries
end

for path, text in pairs(texts) do
    for library in pairs(collect_libraries(path, {})) do
        for names in texts[library]:gsub('\nlocal function', '\nlocal'):gmatch('\nlocal ([%w_, ]+)') do
            for name in names:gmatch('[%w_]+') do
                if text:find('%f[%w_]' .. name .. '%f[^%w_]') then
                    files[path].read_globals[name] = {other_fields = true, read_only = false}
                    table.insert(files[library].ignore, '2[1-4]1/' .. name)
                end
            end
        end
    end
end
