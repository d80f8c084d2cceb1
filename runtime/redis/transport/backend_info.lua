-- uses: server_report
-- The key only selects the server behind a proxy.
return read_server_report()
