# frozen_string_literal: true

# The part of ruby.rb that is for --deps.
module CgtideShim
  # Lies between Object and Kernel, so that it sees a load whoever redefines Kernel#require.
  module Loads
    PLAIN_REQUIRE = Kernel.method(:require)

    class << self
      def hook
        @hooks = {}
        Object.include(self)
        hook_singleton(:require)
        hook_singleton(:load)
      end

      # Bundler calls Kernel.require and Kernel.load. Its set-up replaces the first, as does Zeitwerk.
      def hook_singleton(method)
        original = Kernel.method(method)
        return if original == @hooks[method]

        verbose, $VERBOSE = $VERBOSE, nil
        Kernel.define_singleton_method(method) do |name, *rest|
          Loads.measure(name, (File.expand_path(name) if method == :load)) { original.call(name, *rest) }
        end
        $VERBOSE = verbose
        @hooks[method] = Kernel.method(method)
      end

      def measure(name, path = nil)
        outer = Thread.current[:cgtide_load]
        return yield if outer.equal?(name) # one require that calls the other

        thread = Thread.current.object_id
        CgtideShim.write('enter', thread, CgtideShim.rss, Thread.current[:cgtide_load] = name)
        begin
          loaded = yield
        ensure
          Thread.current[:cgtide_load] = outer
          CgtideShim.write('leave', thread, CgtideShim.rss, path || (loaded ? $LOADED_FEATURES.last : ''))
          CgtideShim.write('again', thread, name) if loaded == false
          hook_singleton(:require) if loaded
        end
      end
    end

    private

    def require(name)
      Loads.measure(name) { super }
    end

    def load(name, *)
      Loads.measure(name, File.expand_path(name)) { super }
    end

    def require_relative(name)
      location = caller_locations(1, 1).first
      base = location.absolute_path || location.path
      raise LoadError, 'cannot infer basepath' if base.start_with?('(eval')

      path = File.expand_path(name, File.dirname(base))
      Loads.measure(path) { PLAIN_REQUIRE.call(path) }
    end
  end

  # Otherwise a launcher's garbage would decide which gem's load grows the heap.
  GC.start
  Loads.hook
end
