module example.com/tsv

go 1.26.0
