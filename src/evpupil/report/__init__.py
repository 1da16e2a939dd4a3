"""The report: one offline HTML page, drawn from the results on disk by `page.write_report`."""
