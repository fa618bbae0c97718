// Ends a pass on Metal. Its workgroup's number is a serial number, which it leaves for the host.

fn run(serial: u32, thread: u32) {
    binding0[serial % arrayLength(&binding0)] = serial;
}
