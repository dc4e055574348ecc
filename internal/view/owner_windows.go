package view

import "os"

func inheritOwner(*os.Root, string) {}
