@weak = global i32 2
