package secret

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/godbus/dbus/v5"
)

const busVariable = "DBUS_SESSION_BUS_ADDRESS"

// inSession reports whether the environment points to a login session.
func inSession() bool { return os.Getenv(busVariable) != "" || os.Getenv("XDG_RUNTIME_DIR") != "" }

// findKeyring looks for a Secret Service with a default collection, on a bus
// that already runs. MCP clients often clear the environment, hence /run/user.
func findKeyring(ctx context.Context) error {
	address := os.Getenv(busVariable)
	if address == "" {
		dir := cmp.Or(os.Getenv("XDG_RUNTIME_DIR"), fmt.Sprintf("/run/user/%d", os.Getuid()))
		address = "unix:path=" + dbus.EscapeBusAddressValue(filepath.Join(dir, "bus"))
	}
	if !strings.HasPrefix(address, "unix:") {
		return errNoKeyring
	}
	bus, err := dbus.Connect(address, dbus.WithContext(ctx))
	if err != nil {
		return cmp.Or(ctx.Err(), errNoKeyring)
	}
	defer bus.Close()
	var collection dbus.ObjectPath
	err = bus.Object("org.freedesktop.secrets", "/org/freedesktop/secrets").
		CallWithContext(ctx, "org.freedesktop.Secret.Service.ReadAlias", 0, "default").Store(&collection)
	if e, ok := errors.AsType[dbus.Error](err); ok && e.Name == "org.freedesktop.DBus.Error.ServiceUnknown" || collection == "/" {
		return errNoKeyring
	} else if err != nil {
		return err
	}
	// Without the variable, the library would launch a bus of its own.
	return os.Setenv(busVariable, address)
}
