visibility: 150
flag: "1"
nested: ${self:service}-${param:batch}
